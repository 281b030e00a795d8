"""Recipes, data sets, jobs, reports and the command line."""
