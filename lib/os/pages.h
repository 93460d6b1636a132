/* A hint about large arrays. */
#ifndef DS_OS_PAGES_H
#define DS_OS_PAGES_H

/* Asks for large pages behind a block from malloc() that is about to be filled, if it is large
 * enough to gain by them. Accepts NULL. */
void ds__os_prefer_large_pages(void *block);

#endif
