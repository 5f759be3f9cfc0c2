"""Everything that the fits of one analysis share: the model as written, options, sample and estimator."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..data.files import Data, as_frame
from ..data.frames import sample_from_frame
from ..data.sample import Request, Sample
from ..data.summaries import sample_from_summaries
from ..engine.estimator import Estimator
from ..engine.likelihood import MaximumLikelihood
from ..engine.structure import Moments
from ..errors import DataError, ModelError, UnsupportedError, warn
from ..options import SUMMARY_STATISTICS, Options, read_options
from ..syntax.statements import Term
from ..table.blocks import Outline
from ..table.build import build_table
from ..table.equalities import released_cells, with_group_equal
from ..table.parameters import ParameterTable

if TYPE_CHECKING:
    from .solution import Solution


@dataclass(eq=False)
class Setting:
    outline: Outline
    options: Options
    sample: Sample
    with_means: bool
    estimator: Estimator
    baseline: "Solution | None" = field(default=None, init=False)  # fitted on first use

    def configural_table(self) -> ParameterTable:
        return build_table(self.outline, len(self.sample.groups), self.options, self.with_means)

    def requested_table(self, mplus_equalities: bool) -> ParameterTable:
        """The model with group_equal and group_partial applied."""
        table, kinds = self.configural_table(), self.options.group_equal
        if table.n_groups == 1 and (kinds or self.options.group_partial):
            raise ModelError("group_equal and group_partial need two or more groups: name the column with group=.")
        if mplus_equalities and table.n_groups > 1:
            kinds = frozenset({"loadings", "intercepts"} if self.with_means else {"loadings"})
        released = released_cells(table, self.options.group_partial, self.sample.groups)
        if released.any() and not kinds:
            warn("group_partial has no effect without group_equal.")
        return (
            with_group_equal(table, kinds, released, self.options.std_lv, self.outline.has_headers) if kinds else table
        )


def request_for(outline: Outline) -> Request:
    by_block = tuple(frozenset(block.roles.observed) for block in outline.blocks)
    return Request(outline.observed, outline.first_mentions(), by_block)


def prepare(
    outline: Outline,
    data: Data | None,
    keywords: Mapping[str, Any],
    wants_means: bool = False,
    other_options: Iterable[str] = (),
) -> Setting:
    """Validate the options, then read and check the data."""
    keywords = dict(keywords)
    covs, means, sizes = (keywords.pop(name, None) for name in SUMMARY_STATISTICS)
    options = read_options(keywords, other_options)
    if data is None and covs is None:
        raise DataError("There is nothing to fit to: pass data, or sample_cov with sample_nobs.")
    if data is None:
        sample = sample_from_summaries(covs, means, sizes, request_for(outline), options)
    elif covs is None and means is None and sizes is None:
        if options.group_label and not options.group:
            raise ModelError("group_label needs group, the column that holds those labels.")
        sample = sample_from_frame(as_frame(data), request_for(outline), options)
    else:
        raise DataError("Pass either data or summary statistics (sample_cov, sample_mean, sample_nobs), not both.")
    outline.check_groups(sample.groups)
    with_means = options.meanstructure
    if with_means is None:
        written = outline.dialect.with_means or any(term.op == "~1" for term in outline.script.all_of(Term))
        with_means = sample.has_means and (wants_means or written or len(sample.groups) > 1 or means is not None)
    elif with_means and not sample.has_means:
        raise DataError("A mean structure needs sample_mean as well as sample_cov.")
    return Setting(outline, options, sample, with_means, _estimator(sample, options, with_means))


def _estimator(sample: Sample, options: Options, with_means: bool) -> Estimator:
    if options.missing == "fiml" and sample.incomplete.any():
        raise UnsupportedError("FIML is not supported for data with missing values: pass missing='listwise'.")
    n = sample.n - float(options.likelihood == "wishart")
    stretch = (sample.n / n)[:, None] ** sample.measured
    return MaximumLikelihood(Moments(sample.mean * with_means, sample.cov * stretch[:, None, :]), n)
