"""How a message names an option of importing: as the command's flag, or as the function's keyword."""

from collections.abc import Callable

OptionText = Callable[[str, str | bool], str]  # from the option's name and its value, which is True for a switch


def as_flag(name: str, value: str | bool) -> str:
    flag = f"--{name.replace('_', '-')}"
    return flag if value is True else f"{flag} {value}"


def as_keyword(name: str, value: str | bool) -> str:
    return f"{name}={value}" if value is True else f'{name}="{value}"'
