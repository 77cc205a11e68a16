"""Figures as a reader wants them."""

import math


def amount(value: float) -> str:
    """Whole from 100 up, and otherwise to three figures."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"


def signed(text: str) -> str:
    """A formatted number with its sign, unless it was rounded to zero."""
    if not any(digit in text for digit in "123456789"):
        return text.lstrip("-")
    return text.replace("-", "−", 1) if text.startswith("-") else f"+{text}"


def percent(share: float) -> str:
    return f"{share:,.0%}"


def short(value: float) -> str:
    """For an axis: 120k, 1.5M."""
    if not 1e3 <= abs(value) < 1e15:
        return f"{value:.6g}"
    power = int(math.log10(abs(value))) // 3
    return f"{value / 1000**power:.6g}{' kMBT'[power]}"
