"""Decides whether a reply is right. No model judges it, and no tool is run."""
