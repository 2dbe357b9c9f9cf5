/* Recognizes the folder in which Kubernetes's kubelet has its pods. */
#pragma once

/*
 * Raises -EINVAL if the kubelet would remove the kept links of this directory, which is absolute
 * and free of symbolic links. It changes nothing.
 */
int kubelet_check_keeping(const char *directory);
