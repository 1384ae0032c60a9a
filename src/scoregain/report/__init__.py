"""Reports, charts and tracking, as functions of a result."""
