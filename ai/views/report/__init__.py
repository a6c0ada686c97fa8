"""The report: one HTML file that needs no network, and its plots as files."""

from ai.views.report.write import report as report
