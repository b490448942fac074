/* How every Heddle call reports failure: it returns false or NULL and fills an hd_error. */
#ifndef HEDDLE_ERROR_H
#define HEDDLE_ERROR_H

/* Later releases add values at the end, whether or not they stop the GPU. */
typedef enum {
    HD_OK,
    HD_ERROR_INPUT,            /* a malformed file, parameter or argument */
    HD_ERROR_NOT_FOUND,        /* no such kernel, symbol or counter */
    HD_ERROR_UNSUPPORTED,      /* valid, but Heddle does not implement it */
    HD_ERROR_NO_MEMORY,        /* on the host or on the device */
    HD_ERROR_IO,               /* a file could not be read or written */
    HD_ERROR_LAUNCH_SHAPE,     /* grid or block dimensions that the GPU does not allow */
    HD_ERROR_LAUNCH_SHARED,    /* more shared memory than a block may have */
    HD_ERROR_LAUNCH_RESOURCES, /* a block that no SM can hold */
    HD_ERROR_LAUNCH_RESIDENCY, /* a cooperative grid whose blocks do not all fit at once */
    HD_ERROR_ILLEGAL_ADDRESS,  /* from here to HD_ERROR_LIMIT: the GPU stays stopped */
    HD_ERROR_MISALIGNED,
    HD_ERROR_STACK_OVERFLOW,
    HD_ERROR_ILLEGAL_INSTRUCTION,
    HD_ERROR_TRAP,
    HD_ERROR_ASSERTION,
    HD_ERROR_DEADLOCK,
    HD_ERROR_INTERRUPTED,
    HD_ERROR_LIMIT, /* one of the `limits` parameters was reached */
} hd_status;

typedef struct {
    hd_status status;
    char message[4096]; /* the place, the cause and the remedy */
} hd_error;

#endif
