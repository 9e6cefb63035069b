/* Settings for a build with AddressSanitizer, which asks for them by these names. */
#include "host.h"

#ifdef __SANITIZE_ADDRESS__
/* GCC 12's runtime guesses the bounds of a late-loaded library's thread-local block from its
 * address. Now and then it guesses wrong for libcurl's, and the leak check crashes. */
const char *__asan_default_options(void) {
    return "intercept_tls_get_addr=0";
}
#endif
