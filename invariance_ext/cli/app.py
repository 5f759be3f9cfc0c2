"""The commands. Heavy imports wait until the model has been read."""

import gc
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import FitWarning, InvarianceError
from .flags import DATA_FLAGS, FITTING_FLAGS, Flags, Texts, as_options, with_flags

app = typer.Typer(
    help="Test whether a questionnaire measures the same thing across groups and occasions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

FAILED_FIT, BAD_INPUT = 1, 2

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A text file with the model in lavaan's syntax.")]
Data = Annotated[Path, typer.Argument(metavar="DATA", help="A CSV, Excel, SPSS, Stata, SAS or Parquet file.")]
Output = Annotated[Path | None, typer.Option(help="Also write the result to this .txt, .html or .json file.")]

_FIT_FLAGS: Flags = {
    "group_equal": (Texts, "What to hold equal, such as loadings,intercepts."),
    "growth": (bool | None, "Fix intercepts at 0 and free factor means."),
}
_LADDER_FLAGS: Flags = {
    "occasions": (Texts, "One factor's occasions, as f1,f2,f3; repeat for each. With --id, the column of occasions."),
    "id": (str | None, "For long data: the column that identifies the person."),
    "levels": (Texts, "Of configural,metric,scalar,strict (the default),variances,covariances,means."),
    "rule": (str | None, "For the verdict: chen, many_groups, cheung_rensvold or chi_square."),
    "alpha": (float | None, "The level of the chi-square test.  [default: 0.05]"),
}


@app.command(no_args_is_help=True)
@with_flags(_LADDER_FLAGS | DATA_FLAGS | FITTING_FLAGS)
def ladder(model: Model, data: Data, output: Output = None, **flags: Any) -> None:
    """Test configural, metric, scalar and strict invariance."""
    _analyse("LADDER", model, data, output, flags)


@app.command(no_args_is_help=True)
@with_flags(_FIT_FLAGS | DATA_FLAGS | FITTING_FLAGS)
def fit(model: Model, data: Data, output: Output = None, **flags: Any) -> None:
    """Fit one model to one or more groups."""
    _analyse("FIT", model, data, output, flags)


@app.command(no_args_is_help=True)
@with_flags(DATA_FLAGS)
def screen(model: Model, data: Data, output: Output = None, **flags: Any) -> None:
    """Check normality and outliers, to choose an estimator."""
    _analyse("SCREEN", model, data, output, flags)


@app.command(no_args_is_help=True)
@with_flags({"output_dir": (Path | None, "Also write each analysis to a file in this folder.")} | DATA_FLAGS)
def run(model: Model, data: Data, output: Output = None, **flags: Any) -> None:
    """Run the commands in a model file, such as GROUP and LADDER."""
    _analyse(None, model, data, output, flags)


def _analyse(command: str | None, model: Path, data: Path, output: Path | None, flags: dict[str, Any]) -> None:
    from ..syntax.reading import read_script

    script, options = read_script(model), as_options(flags)
    # semopy's imports make many objects and no garbage; collecting them costs a fifth of a short run.
    gc.disable()
    from .. import commands
    from ..render.formats import as_text
    from ..render.output import check_destination, write

    analysis = commands.analysis(command or "FIT")
    gc.freeze()
    gc.enable()
    if output:
        check_destination(output, [model, data])
    result = analysis(script, data, **options) if command else commands.run(model, data, **options)
    sections = result.sections()
    typer.echo(as_text(sections))
    if output:
        write(sections, output)
    if not result.converged:
        raise typer.Exit(FAILED_FIT)


def main() -> None:
    # A console that cannot show a name should not cost the user the result.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    with warnings.catch_warnings():
        warnings.simplefilter("always", FitWarning)
        warnings.showwarning = lambda message, *_, **__: typer.echo(f"Warning: {message}", err=True)
        try:
            app(prog_name="invariance")
        except (InvarianceError, OSError) as error:
            typer.echo(f"Error: {error}", err=True)
            sys.exit(BAD_INPUT)
