#ifndef START_H
#define START_H

/* Where the core begins. */
void reset(void);

/* With the stack set: give static variables their first values, and run `main`. */
void start(void);

#endif
