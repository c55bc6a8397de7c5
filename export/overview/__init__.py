"""What the web page and the card have in common: the verdict, the scoreboard and the charts."""
