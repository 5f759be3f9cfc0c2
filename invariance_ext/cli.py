"""The `invariance` command. Heavy imports wait until the model has been read."""

import gc
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from .errors import FitWarning, InvarianceError

app = typer.Typer(
    help="Test whether a questionnaire measures the same thing across groups and occasions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

FAILED_FIT, BAD_INPUT = 1, 2
# Options whose values never contain a comma, so that one may separate them.
_COMMA_LISTS = ("group", "group_equal", "levels")


def _option(description: str, *names: str) -> Any:
    return typer.Option(*names, help=description, show_default=False)


Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A text file with the model in lavaan's syntax.")]
Data = Annotated[Path, typer.Argument(metavar="DATA", help="A CSV file with one row for each person.")]
Output = Annotated[Path | None, _option("Also write the result to this .txt, .html or .json file.")]
Group = Annotated[list[str] | None, _option("The column that holds the groups. Several columns are crossed.")]
Labels = Annotated[list[str] | None, _option("A group to use; repeat for each. The first is the reference.")]
Partial = Annotated[list[str] | None, _option("A parameter to leave free, as 'x3~1' or 'x3~1 @ GROUP'; repeatable.")]
StdLv = Annotated[bool | None, _option("Fix factor variances at 1 instead of first loadings.", "--std-lv")]
Coding = Annotated[bool | None, _option("Let loadings average 1 and intercepts 0.", "--effect-coding")]
Orthogonal = Annotated[bool | None, _option("Keep the factors uncorrelated.", "--orthogonal")]
Means = Annotated[
    bool | None, _option("Model the means.  [default: with groups]", "--meanstructure/--no-meanstructure")
]
FixedX = Annotated[bool | None, _option("Condition on the covariates.  [default: on]", "--fixed-x/--no-fixed-x")]
Information = Annotated[str | None, _option("For standard errors: expected or observed.")]
Likelihood = Annotated[str | None, _option("normal (the default) or wishart.")]
Mimic = Annotated[str | None, _option("Follow the defaults of lavaan, Mplus, EQS or LISREL.")]
Dialect = Annotated[str | None, _option("Read the model as lavaan (the default) or semopy would.")]
Solver = Annotated[str | None, _option("scoring (the default), SLSQP or L-BFGS-B.")]


@app.command(no_args_is_help=True)
def fit(
    context: typer.Context,
    model: Model,
    data: Data,
    group: Group = None,
    group_equal: Annotated[list[str] | None, _option("What to hold equal, such as loadings,intercepts.")] = None,
    group_label: Labels = None,
    group_partial: Partial = None,
    growth: Annotated[bool | None, _option("Fix intercepts at 0 and free factor means.", "--growth")] = None,
    std_lv: StdLv = None,
    effect_coding: Coding = None,
    orthogonal: Orthogonal = None,
    meanstructure: Means = None,
    fixed_x: FixedX = None,
    information: Information = None,
    likelihood: Likelihood = None,
    mimic: Mimic = None,
    dialect: Dialect = None,
    solver: Solver = None,
    output: Output = None,
) -> None:
    """Fit one model to one or more groups."""
    _analyse("FIT", model, data, output, context.params)


@app.command(no_args_is_help=True)
def ladder(
    context: typer.Context,
    model: Model,
    data: Data,
    group: Group = None,
    occasions: Annotated[list[str] | None, _option("One factor's occasions, as f1,f2,f3; repeat for each.")] = None,
    levels: Annotated[
        list[str] | None,
        _option("Of configural,metric,scalar,strict (the default),variances,covariances,means."),
    ] = None,
    rule: Annotated[str | None, _option("For the verdict: chen, many_groups, cheung_rensvold or chi_square.")] = None,
    alpha: Annotated[float | None, _option("The level of the chi-square test.  [default: 0.05]")] = None,
    group_label: Labels = None,
    group_partial: Partial = None,
    std_lv: StdLv = None,
    effect_coding: Coding = None,
    orthogonal: Orthogonal = None,
    meanstructure: Means = None,
    fixed_x: FixedX = None,
    information: Information = None,
    likelihood: Likelihood = None,
    mimic: Mimic = None,
    dialect: Dialect = None,
    solver: Solver = None,
    output: Output = None,
) -> None:
    """Test configural, metric, scalar and strict invariance."""
    _analyse("LADDER", model, data, output, context.params)


@app.command(no_args_is_help=True)
def run(
    model: Annotated[Path, typer.Argument(metavar="FILE", help="A model with commands such as GROUP and LADDER.")],
    data: Data,
    output: Output = None,
    output_dir: Annotated[Path | None, _option("Also write each analysis to a file in this folder.")] = None,
) -> None:
    """Run the commands in a model file."""
    _analyse(None, model, data, output, {"output_dir": output_dir})


def _analyse(command: str | None, model: Path, data: Path, output: Path | None, parameters: dict[str, Any]) -> None:
    # semopy's imports make many objects and no garbage; collecting them costs a fifth of a short run.
    gc.disable()
    from .syntax.reading import read_script

    script = read_script(model)

    from . import commands
    from .render.formats import as_text
    from .render.output import check_destination, write

    if output:
        check_destination(output, [model, data])
    analysis = commands.analysis(command or "FIT")
    gc.freeze()
    gc.enable()
    options = {
        name: _read(name, value) for name, value in parameters.items() if name not in ("model", "data", "output")
    }
    result = analysis(script, data, **options) if command else commands.run(model, data, **options)
    sections = result.sections()
    if output:
        write(sections, output)
    typer.echo(as_text(sections))
    if not result.converged:
        raise typer.Exit(FAILED_FIT)


def _read(name: str, value: Any) -> Any:
    if not isinstance(value, list | tuple):
        return value
    split = [[part.strip() for part in entry.split(",")] for entry in value]
    listed = (
        split
        if name == "occasions"
        else [part for parts in split for part in parts]
        if name in _COMMA_LISTS
        else list(value)
    )
    return listed or None


def main() -> None:
    # A console that cannot show a name should not cost the user the result.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    with warnings.catch_warnings():
        warnings.simplefilter("always", FitWarning)
        warnings.showwarning = lambda message, *_, **__: typer.echo(f"Warning: {message}", err=True)
        try:
            app()
        except (InvarianceError, OSError) as error:
            typer.echo(f"Error: {error}", err=True)
            sys.exit(BAD_INPUT)
