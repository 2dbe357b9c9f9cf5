#include "tools/cli/app_options.h"

struct live_settings app_settings;
