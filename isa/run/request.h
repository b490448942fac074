/* The operation that asks for a service. Its results come first, and then its arguments. */
#pragma once

enum { HD_REQUEST_RESULTS = 2 };                                      /* words */
enum { HD_REQUEST_SERVICE, HD_REQUEST_PER_THREAD, HD_REQUEST_WORDS }; /* choices */
