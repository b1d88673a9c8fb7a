"""What an operator does to a home, written once for every interface."""
