"""`setle experiment encoder`: SETLE's sections 4 and 5.3.3, and an evaluation against true labels."""
