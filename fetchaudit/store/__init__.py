"""What fetchaudit keeps on a disk or in a bucket, and how older formats of it are opened."""
