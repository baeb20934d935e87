"""The whole job on a table: prepare, choose k, cluster, explain, save, and apply to new rows."""
