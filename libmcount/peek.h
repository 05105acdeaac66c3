/*
 * Reading through the program's pointers, which may be wild or be unmapped at any moment.
 *
 * The kernel makes the first read of a page, and says whether it is there. The page is then
 * *known*, and is read directly until something may have taken a page away. That takes a system
 * call, so those of libc and of the loader are diverted, to forget all pages first. Where code
 * could make such a call unseen, no page is ever known.
 */
#ifndef FTR_LIBMCOUNT_PEEK_H
#define FTR_LIBMCOUNT_PEEK_H

#include "arch/contract/patching.h"
#include "libmcount/patch.h"

#pragma GCC visibility push(hidden)

/* peek.c: asks the kernel, and learns the page. The bytes must lie in one, and be at least one. */
bool peek(void *to, uintptr_t address, size_t size);
/* The same for the thread's own stack, which nobody unmaps meanwhile. */
bool peek_stack(void *to, uintptr_t address, size_t size);
bool peek_through_kernel(void *to, uintptr_t address, size_t size);
/* A seccomp filter is about to be installed, or may be. */
void forbid_peeking(void);

/* known_pages.c */
/* Likewise, but false unless the page is known. */
bool pages_read(void *to, uintptr_t address, size_t size);
/* Take it before asking the kernel about a page, and give it back with the answer. */
uint64_t pages_generation(void);
void pages_learn(uintptr_t address, uint64_t generation);
/* Brackets whatever may take a page away. They nest, and a process starts inside one. */
void pages_suspend(void);
void pages_resume(void);
/* Suspends for good. */
void pages_give_up(void);
/* A file can shrink under its mapping, so such pages are never known. Call it while suspended. */
void pages_exclude(uintptr_t start, size_t size);
bool pages_are_excluded(uintptr_t address);
/* For the runtime's own mappings, at which a dangling pointer can come to point too. */
void pages_unmap(uintptr_t start, size_t size);

/* mappings.c */
/* Diverts the calls of libc or the loader. Call it with only one thread. */
void mappings_watch(const struct extent *extent, const struct system_calls *calls);
/* Every module that is loaded has been watched, or screened for calls of its own. */
void mappings_settle(void);

#pragma GCC visibility pop

#endif
