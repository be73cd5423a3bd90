"""The statistics of labels: contingency tables, and the sums over them."""
