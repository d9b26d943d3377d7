<?xml version="1.0" ?>
<!-- A made-up node, in the form of nvidia-smi's XML and cut to what clustergen reads. -->
<nvidia_smi_log>
	<driver_version>550.163.01</driver_version>
	<attached_gpus>4</attached_gpus>
	<gpu id="00000000:17:00.0">
		<product_name>NVIDIA A100-SXM4-80GB</product_name>
		<mig_mode><current_mig>Disabled</current_mig></mig_mode>
		<uuid>GPU-00000000-0000-0000-0000-000000000000</uuid>
		<minor_number>0</minor_number>
		<pci>
			<pci_bus_id>00000000:17:00.0</pci_bus_id>
			<pci_gpu_link_info><link_widths>
				<max_link_width>16x</max_link_width>
				<current_link_width>16x</current_link_width>
			</link_widths></pci_gpu_link_info>
		</pci>
		<fb_memory_usage><total>81920 MiB</total></fb_memory_usage>
		<ecc_errors><volatile><dram_uncorrectable>0</dram_uncorrectable></volatile></ecc_errors>
	</gpu>
	<gpu id="00000000:31:00.0">
		<product_name>NVIDIA A100-SXM4-80GB</product_name>
		<mig_mode><current_mig>Disabled</current_mig></mig_mode>
		<uuid>GPU-00000000-0000-0000-0000-000000000001</uuid>
		<minor_number>1</minor_number>
		<pci>
			<pci_bus_id>00000000:31:00.0</pci_bus_id>
			<pci_gpu_link_info><link_widths>
				<max_link_width>16x</max_link_width>
				<current_link_width>16x</current_link_width>
			</link_widths></pci_gpu_link_info>
		</pci>
		<fb_memory_usage><total>81920 MiB</total></fb_memory_usage>
		<ecc_errors><volatile><dram_uncorrectable>0</dram_uncorrectable></volatile></ecc_errors>
	</gpu>
	<gpu id="00000000:B1:00.0">
		<product_name>NVIDIA A100-SXM4-80GB</product_name>
		<mig_mode><current_mig>Disabled</current_mig></mig_mode>
		<uuid>GPU-00000000-0000-0000-0000-000000000002</uuid>
		<minor_number>2</minor_number>
		<pci>
			<pci_bus_id>00000000:B1:00.0</pci_bus_id>
			<pci_gpu_link_info><link_widths>
				<max_link_width>16x</max_link_width>
				<current_link_width>16x</current_link_width>
			</link_widths></pci_gpu_link_info>
		</pci>
		<fb_memory_usage><total>81920 MiB</total></fb_memory_usage>
		<ecc_errors><volatile><dram_uncorrectable>0</dram_uncorrectable></volatile></ecc_errors>
	</gpu>
	<gpu id="00000000:CA:00.0">
		<product_name>NVIDIA A100-SXM4-80GB</product_name>
		<mig_mode><current_mig>Disabled</current_mig></mig_mode>
		<uuid>GPU-00000000-0000-0000-0000-000000000003</uuid>
		<minor_number>3</minor_number>
		<pci>
			<pci_bus_id>00000000:CA:00.0</pci_bus_id>
			<pci_gpu_link_info><link_widths>
				<max_link_width>16x</max_link_width>
				<current_link_width>16x</current_link_width>
			</link_widths></pci_gpu_link_info>
		</pci>
		<fb_memory_usage><total>81920 MiB</total></fb_memory_usage>
		<ecc_errors><volatile><dram_uncorrectable>0</dram_uncorrectable></volatile></ecc_errors>
	</gpu>
</nvidia_smi_log>
