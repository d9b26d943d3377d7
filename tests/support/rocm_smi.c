/* A simulated librocm_smi64.so, for Slurm's own rsmi plugin. Like the real one, it takes the cards
 * from the kernel's files, here the lab's, and numbers them in the order of their addresses. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { OK, UNSUPPORTED = 2 };

static int property(uint32_t card, const char *wanted, unsigned long long *value) {
    char path[99], key[99];
    int found = 0;
    sprintf(path, "/sys/class/kfd/kfd/topology/nodes/%u/properties", card + 1);
    FILE *file = fopen(path, "r");
    while (file && !found && fscanf(file, "%98s %llu", key, value) == 2) found = !strcmp(key, wanted);
    if (file) fclose(file);
    return found ? OK : UNSUPPORTED;
}

#define PROPERTY(function, type, key) \
    int function(uint32_t card, type *out) { \
        unsigned long long value = 0; \
        int status = property(card, key, &value); \
        *out = value; \
        return status; \
    }
PROPERTY(rsmi_dev_drm_render_minor_get, uint32_t, "drm_render_minor")
PROPERTY(rsmi_dev_pci_id_get, uint64_t, "location_id")
PROPERTY(rsmi_dev_unique_id_get, uint64_t, "unique_id")

int rsmi_num_monitor_devices(uint32_t *count) {
    unsigned long long unused;
    for (*count = 0; !property(*count, "simd_count", &unused);) ++*count;
    return OK;
}

int rsmi_init(void) { return OK; }
int rsmi_shut_down(void) { return OK; }
int rsmi_status_string(int status, const char **text) { *text = "not simulated"; return OK; }
int rsmi_version_str_get(int part, char *out, uint32_t size) { snprintf(out, size, "6.1"); return OK; }
int rsmi_dev_name_get(uint32_t card, char *out, size_t size) { snprintf(out, size, "Instinct MI210"); return OK; }
int rsmi_dev_brand_get(uint32_t card, char *out, uint32_t size) { snprintf(out, size, "Instinct MI210"); return OK; }
int rsmi_topo_get_numa_node_number(uint32_t card, uint32_t *node) { *node = 0; return OK; }
int rsmi_is_P2P_accessible(uint32_t one, uint32_t other, _Bool *linked) { *linked = 0; return OK; }

int rsmi_version_get(struct { uint32_t numbers[3]; const char *build; } *version) {
    version->numbers[0] = 6;
    version->build = "6.1";
    return OK;
}

#define ABSENT(function) int function(void) { return UNSUPPORTED; }
ABSENT(rsmi_dev_gpu_clk_freq_get)
ABSENT(rsmi_dev_gpu_clk_freq_set)
ABSENT(rsmi_dev_perf_level_set)
ABSENT(rsmi_dev_power_ave_get)
ABSENT(rsmi_compute_process_info_by_pid_get)
