"""How far one lane leads another, in words."""

from ....common.text import counted
from ...figures.cell import Cell
from ...figures.definitions import figure_for
from ..decision import Brevity, wrote_less
from ..lead import Lead
from .finding import Name, Words

_IN_TIMES_FROM = 1.5


def factor(ratio: float) -> str:
    if ratio >= _IN_TIMES_FROM:
        return f"{ratio:.1f}×"
    return "less than 1%" if 1 < ratio < 1.01 else f"{ratio - 1:z.0%}"


def _interval(lead: Lead) -> str:
    """The ratio's interval in brackets, as a factor or as a percentage to match the lead."""
    if not (ratio := lead.ratio) or not ratio.low:
        return ""
    if ratio.value >= _IN_TIMES_FROM:
        low, high = f"{ratio.low:.1f}", f"{ratio.high:.1f}"
        return "" if low == high else f" ({low} to {high}×)"
    return f" ({ratio.low - 1:z.0%} to {ratio.high - 1:z.0%})"


def right_or_valid(*cells: Cell) -> str:
    """Where nothing was expected of it, a well-formed call or JSON reply may still be the wrong one."""
    return "right" if any(cell.tally.expected for cell in cells) else "valid"


def at_step(cell: Cell) -> str:
    return f" at {cell.label}" if cell.traffic else ""


def basis(lead: Lead) -> str:
    """The end of a sentence, which says how many rounds counted, or which step."""
    if lead.leader.traffic or lead.is_one_sample:
        return at_step(lead.leader)
    every = counted(lead.samples, "round" if lead.samples == len(lead.leader.traces) else "conversation")
    return f" over {every}" if lead.paired == lead.samples else f" over {lead.paired} of {every}"


def both_figures(lead: Lead) -> str:
    figure = figure_for(lead.metric)
    return f"{figure.shown(lead.leader, with_unit=True)} against {figure.stated(lead.rival)}"


def _lengths(lane: Cell, other: Cell) -> str:
    return f"{lane.answer_length:,.0f} characters against {other.answer_length:,.0f}"


def margin(lead: Lead) -> Words:
    """Such as "2.1× faster than b on total time (1.9 to 2.2×) over 3 rounds", with its full stop."""
    metric, rival = lead.metric, Name(lead.rival.lane)
    if not lead.ratio:
        return f"{metric.label} {both_figures(lead)} for ", rival, f"{basis(lead)}."
    on = "" if metric.unit == "usd" else f" on {metric.label}"
    words = f"{factor(lead.size)} {metric.comparative} than ", rival, f"{on}{_interval(lead)}{basis(lead)}."
    if metric.favours_short_answers and wrote_less(lead.leader, lead.rival):
        return words, f" Its answer was shorter: {_lengths(lead.leader, lead.rival)}."
    return words


def by_brevity(leader: Cell, brevity: Brevity) -> Words:
    """Why a lane finished first, and who was quicker at the same length."""
    longer, same = brevity
    ahead, behind = Name(same.leader.lane), Name(same.rival.lane)
    if is_quicker := same.clear and same.size >= 1.01:
        at_same_length = (ahead, f" was {factor(same.size)} quicker than ", behind, _interval(same))
    else:
        at_same_length = (ahead, " and ", behind, " were too close to call")
    cut = leader.tally.capped * 2 > leader.tally.requests >= longer.tally.capped * 2
    because = "partly because" if is_quicker and same.leader is leader else "because"
    cause = f"{because} {'the token cap cut it short' if cut else 'it wrote less'}"
    why = (f"{cause}: {_lengths(leader, longer)} for ", Name(longer.lane))
    return why, ". At the same length, ", at_same_length, "."
