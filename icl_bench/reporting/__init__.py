"""What both jobs draw with: tables, figures, pages, the explorer and the files that hold them."""
