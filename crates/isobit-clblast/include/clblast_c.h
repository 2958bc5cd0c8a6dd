/* The name under which programs include CLBlast's C API. */
#include "isobit_clblast.h"
