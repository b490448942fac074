/* A GTKWave save file, so that a dump opens on something worth seeing. */
#pragma once

#include "waveforms/waves/signals.h"

/* Writes NAME.gtkw for the dump NAME.vcd or NAME.fst, unless the user has saved one there. */
bool hd_layout_write(const char *dump, hd_signals *signals, hd_time from, hd_time to,
                     hd_error *error);
