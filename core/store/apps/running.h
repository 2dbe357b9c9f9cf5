/* The origin of the blocks of running applications, which app= names. See application.h. */
#pragma once

#include "store/data/origin.h"

extern const struct origin_kind running_apps;
