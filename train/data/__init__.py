"""Recordings become what training needs: a survey, windows, folds and labelled examples."""
