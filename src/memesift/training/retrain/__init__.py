"""The retraining loop: gather, survey, train, judge, publish."""
