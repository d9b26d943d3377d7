---
__nvidia_driver_wanted:
  version: "{{ nvidia_driver_version | string }}"
  modules: "{{ nvidia_driver_modules }}"
  new_modules: "{{ nvidia_driver_new_modules }}"
  cuda: "{{ nvidia_driver_cuda | string }}"
  fabric_manager: "{{ nvidia_driver_fabric_manager | bool }}"
  first_branch: "{{ nvidia_driver_first_branch | int }}"
  last_branch: "{{ nvidia_driver_last_branch | int }}"
__nvidia_driver_nouveau: /etc/modprobe.d/clustergen-nouveau.conf
__nvidia_driver_drop_in: /etc/systemd/system/nvidia-persistenced.service.d/clustergen.conf
__nvidia_driver_nvlsm: /etc/modules-load.d/clustergen-nvlsm.conf
__nvidia_driver_to_hold: "{{ (__nvidia_driver_there.packages + __nvidia_driver_choice.other_holds) | difference(__nvidia_driver_there.holds) }}"
__nvidia_driver_packages: "{{ __nvidia_driver_choice.packages + __nvidia_driver_hold_tools | difference(__clustergen_host_packages) }}"
__nvidia_driver_complaint: "{{ ([__nvidia_driver_install.msg | default('it failed')] + __nvidia_driver_install.failures | default([])) | join('\n') }}"
