"""A result in the tools of those who go on with it: a workbook, a pandas frame and plots."""
