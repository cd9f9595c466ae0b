"""The largest input that is read. Each limit is far above real use."""

MEGABYTE = 1_000_000

FILE_BYTES = 1_000 * MEGABYTE
UNPACKED_BYTES = 1_000 * MEGABYTE
# Real tables shrink up to about fifty times, and files made to fill a disk several hundred times.
PACKING_RATIO = 150
ANY_RATIO_BELOW_BYTES = 50 * MEGABYTE
# A JSON document is held in memory whole; the other formats are read row by row.
JSON_BYTES = 300 * MEGABYTE
LINE_BYTES = 20 * MEGABYTE

CELL_CHARACTERS = 1_000_000
# Keys and names are indexed, and PostgreSQL refuses index entries above 2,700 bytes.
KEY_CHARACTERS = 500
NAME_CHARACTERS = 200
ROWS = 5_000_000
COLUMNS = 16_384
CELLS = 100_000_000

FAULTS_LISTED = 10
