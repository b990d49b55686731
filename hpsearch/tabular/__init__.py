"""The objective of networks on a table: their training, their model and its verdict."""
