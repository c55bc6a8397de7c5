"""One file a part of the board. Each draws a view into lines, with no Textual app, so exports can too."""
