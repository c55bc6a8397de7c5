"""The palettes as Textual themes, for the dialogs and inputs around the board."""

from textual.dom import DOMNode
from textual.theme import Theme

from ..render.lines import Styles, blend
from ..render.palette import PALETTES, Palette
from ..render.view import styles_of


def styles_for(node: DOMNode) -> Styles:
    return styles_of(PALETTES[node.app.theme])


def theme_of(name: str, palette: Palette) -> Theme:
    cursor = blend(palette.accent, palette.surface, 0.22)
    return Theme(
        name=name,
        dark=palette.dark,
        primary=palette.accent,
        secondary=palette.muted,
        accent=palette.accent,
        foreground=palette.text,
        background=palette.background,
        surface=palette.surface,
        panel=palette.surface,
        warning=palette.warning,
        error=palette.error,
        success=palette.success,
        variables={
            "border": palette.accent,
            "border-blurred": palette.line,
            "text-muted": palette.muted,
            "text-disabled": palette.faint,
            "block-cursor-background": cursor,
            "block-cursor-foreground": palette.text,
            "block-cursor-blurred-background": cursor,
            "block-cursor-blurred-foreground": palette.text,
            "screen-selection-background": blend(palette.accent, palette.background, 0.35),
            "screen-selection-foreground": palette.text,
            "scrollbar": palette.line,
            "scrollbar-hover": palette.faint,
            "scrollbar-active": palette.muted,
            "scrollbar-background": palette.background,
            "scrollbar-background-hover": palette.background,
            "scrollbar-background-active": palette.background,
        },
    )
