"""From a file to the matrices that learners take: reading, the table, its splits and its preparation."""
