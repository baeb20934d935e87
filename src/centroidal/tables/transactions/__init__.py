"""From lines of orders to a row for each customer."""
