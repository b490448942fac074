/* A library with nothing in it: what redirect.c preloads where nothing is needed, since the loader
 * complains when it is given no library at all. */
typedef int hd_nothing; /* C forbids an empty file */
