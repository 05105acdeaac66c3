/* What a function is called in its source, where that is not the end of its demangled name. */
#ifndef FTR_UTILS_SYMBOL_SOURCE_NAME_H
#define FTR_UTILS_SYMBOL_SOURCE_NAME_H

#include "utils/base/text.h"

/* For `<app::Disc as app::Shape>::area`: app::Disc::area, app::Shape::area, <Disc as Shape>::area
 */
void add_rust_names(const char *short_name, texts_t *names);
/* Where Trait starts in <Type as Trait>::method; null for a name of another form. */
const char *rust_trait_of(const char *name);
/* `relax` for the nested function `relax.0`; else null. For the caller to free. */
char *nested_function_name(const char *symbol);
/* `grid::relax` for gfortran's `__grid_MOD_relax`, and `solve` for `solve_`; else null. */
char *fortran_name(const char *symbol, bool is_known_as_fortran);
bool is_fortran_file(const char *name);

#endif
