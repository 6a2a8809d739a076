"""Tables, pages and workbooks from finished results. Nothing here trains a model."""
