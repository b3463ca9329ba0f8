"""The class of every command: it records the invocation, and groups options in the help text."""

from pathlib import Path
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperOption

from ordinate.cli.console import Invocation, console


class Command(TyperCommand):
    """Typer's context and formatter classes are private, hence `Any`."""

    def invoke(self, ctx: Any) -> Any:
        """Tell the console the command's name, its options, and every value that may be a path."""
        options = {each.name or "": each for each in self.params if isinstance(each, TyperOption)}
        paths = [
            "/dev/stdin" if item == "-" else item
            for value in ctx.params.values()
            for item in (value if isinstance(value, list | tuple) else [value])
            if isinstance(item, str | Path)
        ]
        console.invocation = Invocation(ctx.find_root().invoked_subcommand, options, paths)
        return super().invoke(ctx)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """List options under headings. Typer does so only in panels, which truncate long words."""
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            default_heading = "Arguments" if isinstance(parameter, TyperArgument) else "Options"
            heading = getattr(parameter, "rich_help_panel", None) or default_heading
            if record := parameter.get_help_record(ctx):
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)
