"""`ordinate analyze`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import ordinate as od
from ordinate.cli.console import console
from ordinate.cli.inputs import TableFile
from ordinate.cli.options import as_choice, option
from ordinate.cli.output import Output, OutputOptions, open_staging_directory, print_output_path


def run_analyze(
    source: TableFile,
    options: OutputOptions,
    scores: Annotated[
        Path | None,
        option("Also diagnose these row scores, made by any other program.", metavar="FILE"),
    ] = None,
    covariates: Annotated[
        str | None, option('Metadata to remove, as in "batch + depth".', metavar="FORMULA")
    ] = None,
    groups: Annotated[
        str | None, option("The metadata column of independent units.", metavar="NAME")
    ] = None,
    constraints: Annotated[
        str | None,
        option("Pairs (earlier, later), or a column that orders the rows.", metavar="FILE_OR_NAME"),
    ] = None,
    align: Annotated[
        str | None,
        option("A column that must rise, or a row that must come early.", metavar="NAME_OR_ID"),
    ] = None,
) -> None:
    """Find a table's gradients, and say which axes are real and which method to trust.

    \b
    Examples:
      ordinate analyze --example munsingen --out results
      ordinate analyze counts.csv --metadata sites.csv --out results
      ordinate analyze table.qza --min-prevalence 5 --scores pcoa.csv
    """
    from ordinate.io import read_scores, write_csv
    from ordinate.results.serialization import encode_frame

    with (
        source.opened() as (table, metadata),
        open_staging_directory(options.out) if options.out else nullcontext() as staging,
    ):
        external, page = None, ""
        if scores:
            row_scores = read_scores(scores, as_choice(source.decimal))
            external = od.diagnose(
                table,
                row_scores,
                metadata=metadata,
                covariates=covariates,
                groups=groups,
                progress=console.progress,
            )
        analysis = od.analyze(
            table,
            metadata,
            covariates=covariates,
            groups=groups,
            constraints=constraints,
            align=align,
            progress=console.progress,
        )
        if staging:
            page = options.write_report(Output(results=[analysis, external]), staging)
            if external:
                write_csv(external.axes, staging / "external_axes.csv", index=False)
    if options.json:
        content = analysis.to_dict()
        if external:
            axes = external.axes.set_index("axis", drop=False)
            content["external_axes"] = encode_frame(axes, "id")
        console.print_json(content)
    else:
        external_text = f"\n\nThe axes of {scores}:\n{external.summary()}" if external else ""
        console.print_text(console.translate_message(repr(analysis)) + external_text)
    print_output_path(options.out, f" Open {page} there.")
