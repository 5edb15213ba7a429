#include "safepoints.h"
