"""Numbers and names as a reader would have them written."""

MOST_SKILL = 0.989999  # the ranking limits each series' skill to 99%
METRIC_NAMES = {
    "mase": "MASE",
    "rmse": "RMSE",
    "nrmse": "NRMSE",
    "mae": "MAE",
    "smape": "sMAPE (%)",
    "snr_db": "SNR (dB)",
    "segsnr_db": "segmental SNR (dB)",
}


def number(value: float | None, digits: int = 4) -> str:
    if value is None:
        return "–"
    whole = 10**digits - 0.5 <= abs(value) < 1e9
    return (f"{value:,.0f}" if whole else f"{value:#.{digits}g}".rstrip(".")).replace("-", "−")


def percent(share: float | None) -> str:
    if share is None:
        return "–"
    return f"{share:z,.{int(abs(share) < 10)}%}".replace("-", "−")


def skill(share: float | None) -> str:
    return f"over {MOST_SKILL:.0%}" if share is not None and share >= MOST_SKILL else percent(share)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 or noun.endswith('s') else 's'}"


def clipped(text: str, length: int = 160) -> str:
    """Cut in the middle: labels and file names that differ mostly do so at the end."""
    if len(text) <= length:
        return text
    head = length // 3
    return f"{text[:head]}…{text[head + 1 - length :]}"
