/* sst becomes a row of operations; isa/instructions/sparse.c has what each does. */
#include "isa/lower/select.h"

hd_term hd_sparse_array(hd_lowering *l, const hd_function *function)
{
    const hd_function *kernel = l->routines.items[0]->function;
    const hd_symbol *array = function->sstarr ? function->sstarr
                             : kernel->sstarr ? kernel->sstarr
                                              : l->ptx->sstarr;
    if (array)
        return (hd_term){.kind = HD_TERM_SYMBOL, .symbol = array};
    hd_lower_fail(l, HD_ERROR_INPUT, l->statement->place,
                  "sst needs an array of 4 bytes for each thread; for 32 threads, declare "
                  "'.sstarr .align 4 .b8 slots[128];'");
    return (hd_term){0};
}

void hd_select_sparse_store(hd_lowering *l, const hd_match *match)
{
    const hd_term *terms = l->statement->operands;
    if (!hd_takes(l, 4, 4) || !hd_is_address(l, &terms[1]))
        return;
    const hd_term array = hd_sparse_array(l, l->routine->function);
    const bool is_wide = terms[0].kind == HD_TERM_REGISTER && hd_types[terms[0].type].bits == 64;
    const hd_value d = hd_result_value(l, &terms[0], is_wide ? HD_U64 : HD_S32, HD_EXACT);
    const hd_value count = hd_temporary(l, HD_ROWS32), whole_block = hd_constant(HD_ROWS32, 0);
    const hd_value barrier = hd_constant(HD_ROWS32, HD_SPARSE_BARRIER);
    const hd_value operands[] = {
        hd_source_value(l, terms[1].items, HD_U64, HD_EXACT),
        hd_source_value(l, &terms[2], HD_U32, HD_EXACT),
        hd_source_value(l, &terms[3], HD_F32, HD_EXACT),
        hd_source_value(l, &array, HD_U32, HD_EXACT),
        hd_constant(HD_ROWS32, array.symbol ? array.symbol->size : 0),
    };
    hd_add_match(l, match, 0, operands, HD_COUNT(operands))->op.offset = (int64_t)terms[1].value;
    hd_add(l, "<barrier>.own", 0, barrier, whole_block);
    hd_add(l, "<sst>.scan", 1, count);
    hd_add(l, is_wide ? "<sst>.address" : "<sst>.position", 1, d, count);
    hd_add(l, "<sst>.drain", 0, d); /* d makes the stores wait for the prefix sum */
    /* After this any thread may read the output, or put a value in a slot again. */
    hd_add(l, "<barrier>.own", 0, barrier, whole_block);
}
