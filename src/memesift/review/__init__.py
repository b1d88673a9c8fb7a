"""The rules for review tasks, labels, appeals and quarantine, and for the events that follow from them."""
