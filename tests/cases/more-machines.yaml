# Further machines, written after the tools' documented output. `says` must be in the JSON.
- name: Driver 610 on Windows, whose version has two parts
  snapshot: {system: Windows, machine: AMD64, commands: {&query "nvidia-smi --query-gpu=name,compute_cap,driver_version --format=csv,noheader": "NVIDIA GeForce RTX 5090, 12.0, 610.47\r\n"}}
  expect: {backend: cuda13, arch: ["120"], platform: windows-x86_64}
- name: Only the banner of driver 610
  snapshot: {system: Linux, machine: x86_64, commands: {nvidia-smi: "| NVIDIA-SMI 610.43.02   KMD Version: 610.43.02   CUDA UMD Version: 13.3 |\n"}}
  expect: {backend: cuda13, arch: []}
- name: Driver 470, which cannot be asked for the capability
  snapshot: {system: Linux, machine: x86_64, files: {/etc/os-release: "ID=ubuntu\n"}, commands: {*query : "Field \"compute_cap\" is not a valid field to query.\n"}}
  expect: {backend: cpu, unusable: true, says: ubuntu-drivers}
- name: Eight of one card, and a warning before them
  snapshot: {system: Linux, machine: x86_64, commands: {*query : "WARNING: infoROM is corrupted at gpu 0000:01:00.0\nNVIDIA A100, 8.0, 580.65.06\nNVIDIA A100, 8.0, 580.65.06\n"}}
  expect: {backend: cuda13, arch: ["80"]}
- name: A card that is newer than our table gets PTX
  snapshot: {system: Linux, machine: x86_64, commands: {*query : "NVIDIA Next, 13.0, 650.10\n"}}
  expect: {backend: cuda13, arch: [90-virtual]}
- name: A container that was not given the host's card
  snapshot:
    system: Linux
    machine: x86_64
    files: {/.dockerenv: "", "/sys/bus/pci/devices/0000:01:00.0/vendor": "0x10de\n", "/sys/bus/pci/devices/0000:01:00.0/class": "0x030200\n"}
  expect: {backend: cpu, unusable: true, says: --gpus all}
- name: A driver that was upgraded and not loaded
  snapshot: {system: Linux, machine: x86_64, commands: {*query : "Failed to initialize NVML: Driver/library version mismatch\n"}}
  expect: {backend: cpu, unusable: true, says: restart}
- name: A container on an Orin, which has only nvidia-smi
  snapshot: {system: Linux, machine: aarch64, commands: {*query : "Orin (nvgpu), 8.7, 540.4.0\n"}}
  expect: {backend: jetpack6, arch: ["87"]}
- name: Orin on JetPack 7
  snapshot: {system: Linux, machine: aarch64, files: {/etc/nv_tegra_release: "# R39 (release)", /proc/device-tree/compatible: "nvidia,tegra234\0"}}
  expect: {backend: jetpack7, arch: ["87"]}
- name: The first Nano
  snapshot: {system: Linux, machine: aarch64, files: {/etc/nv_tegra_release: "# R32 (release)", /proc/device-tree/compatible: "nvidia,jetson-nano\0nvidia,tegra210\0"}}
  expect: {backend: jetpack4, arch: ["53"]}
- name: A Radeon that rocBLAS lacks, on ROCm 6
  snapshot: {system: Linux, machine: x86_64, files: {&node /sys/class/kfd/kfd/topology/nodes/1/properties: "gfx_target_version 100302\n", /opt/rocm/.info/version: "6.4.1-83\n"}}
  expect: {backend: hip6, arch: [gfx1030], env: {HSA_OVERRIDE_GFX_VERSION: 10.3.0}}
- name: The step is hexadecimal
  snapshot: {system: Linux, machine: x86_64, files: {*node : "gfx_target_version 90010\n"}}
  expect: {backend: hip7, arch: [gfx90a]}
- name: A card beside the processor's own graphics
  snapshot: {system: Linux, machine: x86_64, files: {*node : "gfx_target_version 100306\n", /sys/class/kfd/kfd/topology/nodes/2/properties: "gfx_target_version 120001\n"}}
  expect: {backend: hip7, arch: [gfx1201], env: {HIP_VISIBLE_DEVICES: "1"}}
- name: An APU under WSL, beside a CPU called Radeon and an NPU
  snapshot:
    system: Linux
    machine: x86_64
    files: {/proc/version: "Linux version 6.6.87.2-microsoft-standard-WSL2"}
    commands:
      rocminfo: |
        WSL environment detected.
        Agent 1
          Name:                    AMD RYZEN AI MAX+ 395 w/ Radeon 8060S
          Marketing Name:          AMD RYZEN AI MAX+ 395 w/ Radeon 8060S
          Device Type:             CPU
        Agent 2
          Name:                    gfx1151
          Marketing Name:          Radeon 8060S
          Device Type:             GPU
          Memory Properties:       APU
            ISA 1
              Name:                    amdgcn-amd-amdhsa--gfx1151
        Agent 3
          Name:                    aie2
          Device Type:             DSP
  expect: {backend: hip7, arch: [gfx1151], says: wsl}
- name: MI300A, which only rocminfo knows for an APU
  snapshot: {system: Linux, machine: x86_64, files: {*node : "gfx_target_version 90402\n"}, commands: {rocminfo: "Agent 2\n  Name: gfx942\n  Device Type: GPU\n  Memory Properties: APU\n"}}
  expect: {backend: hip7, arch: [gfx942]}
- name: A Radeon with Vulkan and no ROCm
  snapshot:
    system: Linux
    machine: x86_64
    files: {*node : "gfx_target_version 110000\n"}
    commands:
      vulkaninfo --summary: |
        WARNING: [Loader Message] Code 0 : terminator_CreateInstance: skipping a driver
        GPU0:
        	deviceType         = PHYSICAL_DEVICE_TYPE_CPU
        	deviceName         = llvmpipe (LLVM 15.0.6, 256 bits)
        	driverInfo         = Mesa 22.3.6
        (LLVM 15.0.6)
        GPU1:
        	deviceType         = PHYSICAL_DEVICE_TYPE_DISCRETE_GPU
        	deviceName         = AMD Radeon RX 7900 XTX (RADV NAVI31)
  expect: {backend: vulkan, says: RX 7900}
- name: llvmpipe is no GPU
  snapshot: {system: Linux, machine: x86_64, commands: {vulkaninfo: "\tdeviceType = PHYSICAL_DEVICE_TYPE_CPU\n\tdeviceName = llvmpipe\n"}}
  expect: {backend: cpu, says: software}
- name: An Intel laptop with Mesa and no vulkaninfo
  snapshot: {system: Linux, machine: x86_64, files: {/sys/class/drm/renderD128/device/vendor: "0x8086\n", /dev/dri/renderD128: "", /usr/share/vulkan/icd.d/intel_icd.x86_64.json: ""}}
  expect: {backend: vulkan}
- name: The same under Fedora, without Mesa's driver
  snapshot: {system: Linux, machine: x86_64, files: {/sys/class/drm/renderD128/device/vendor: "0x8086\n", /etc/os-release: "ID=fedora"}}
  expect: {backend: cpu, unusable: true, says: dnf install mesa-vulkan-drivers}
- name: A board whose GPU has only OpenCL
  snapshot: {system: Linux, machine: aarch64, commands: {clinfo --raw: "[ARM/0]  CL_DEVICE_NAME  Mali-G610\n[ARM/0]  CL_DEVICE_TYPE  CL_DEVICE_TYPE_GPU\n"}}
  expect: {backend: cpu, unusable: true, says: Mali}
- name: Rosetta
  snapshot: {system: Darwin, machine: x86_64, commands: {sysctl -n sysctl.proc_translated: "1\n"}}
  expect: {backend: metal, platform: macos-arm64, says: Rosetta}
- name: An Intel Mac
  snapshot: {system: Darwin, machine: x86_64}
  expect: {backend: cpu, platform: macos-x86_64}
- name: FreeBSD
  snapshot: {system: FreeBSD, machine: amd64, files: {/var/run/dmesg.boot: "  Features2=0x7ffafbff<SSE3,FMA,SSE4.2,AVX>\n"}}
  expect: {backend: cpu, platform: freebsd-x86_64, says: sse4_2}
- name: A Raspberry Pi 5, whose GPU has too little shared memory
  snapshot: {system: Linux, machine: aarch64, commands: {vulkaninfo --summary: "GPU0:\n\tdeviceType = PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU\n\tdeviceName = V3D 7.1.10.2\n"}}
  expect: {backend: cpu, says: shared memory}
- name: The same with a card attached
  snapshot: {system: Linux, machine: aarch64, commands: {vulkaninfo --summary: "deviceType = X_GPU\ndeviceName = V3D 7.1.10.2\ndeviceType = X_GPU\ndeviceName = AMD Radeon RX 6700 XT\n"}}
  expect: {backend: vulkan, says: RX 6700}
- name: A GPU of no known name, whose limits are too small
  snapshot: {system: Linux, machine: aarch64, commands: {vulkaninfo: "deviceType = X_GPU\ndeviceName = Tiny\nmaxComputeSharedMemorySize = 16384\nshaderFloat16 = false\n"}}
  expect: {backend: cpu, says: shared memory}
- name: The same with 16-bit floats, which halve the tiles
  snapshot: {system: Linux, machine: aarch64, commands: {vulkaninfo: "deviceType = X_GPU\ndeviceName = Tiny\nmaxComputeSharedMemorySize = 16384\nshaderFloat16 = true\n"}}
  expect: {backend: vulkan}
- name: A GPU without 16-bit storage
  snapshot: {system: Linux, machine: aarch64, commands: {vulkaninfo: "deviceType = X_GPU\ndeviceName = Tiny\nstorageBuffer16BitAccess = false\n"}}
  expect: {backend: cpu, says: 16-bit storage}
- name: A driver of Vulkan 1.1
  snapshot: {system: Linux, machine: aarch64, commands: {vulkaninfo: "apiVersion = 4198528 (1.1.128)\ndriverVersion = 1\ndeviceType = X_GPU\ndeviceName = Mali-G52\n"}}
  expect: {backend: cpu, says: older than Vulkan 1.2}
- name: Haswell's graphics, with Mesa and no vulkaninfo
  snapshot: {system: Linux, machine: x86_64, files: {/sys/class/drm/renderD128/device/vendor: "0x8086\n", /sys/class/drm/renderD128/device/device: "0x0416\n", /dev/dri/renderD128: "", /usr/share/vulkan/icd.d/intel_hasvk_icd.x86_64.json: ""}}
  expect: {backend: cpu, says: 16-bit storage}
- name: Strix Halo gets unified memory only by name
  snapshot: {system: Linux, machine: x86_64, files: {*node : "gfx_target_version 110501\n", /opt/rocm/.info/version: "7.14.0\n"}}
  expect: {backend: hip7, arch: [gfx1151]}
- name: An Adreno that has only OpenCL gets today's backend
  snapshot: {system: Linux, machine: aarch64, commands: {clinfo --raw: "[QCOM/0]  CL_DEVICE_NAME  QUALCOMM Adreno(TM) 830\n[QCOM/0]  CL_DEVICE_TYPE  CL_DEVICE_TYPE_GPU\n"}}
  expect: {backend: opencl, says: Adreno}
- name: An Intel GPU that has only OpenCL
  snapshot: {system: Linux, machine: x86_64, commands: {clinfo --raw: &iris "CL_DEVICE_NAME  Intel(R) Iris(R) Xe Graphics\nCL_DEVICE_TYPE  CL_DEVICE_TYPE_GPU\n"}}
  expect: {backend: opencl, says: Iris}
- name: The same with Vulkan, which goes first
  snapshot: {system: Linux, machine: x86_64, commands: {clinfo --raw: *iris, vulkaninfo --summary: "deviceType = X_GPU\ndeviceName = Intel(R) Xe Graphics\n"}}
  expect: {backend: vulkan}
- name: An Arc with Intel's compute driver
  snapshot:
    system: Linux
    machine: x86_64
    files: {&intel /sys/class/drm/renderD128/device/vendor: "0x8086\n", &number /sys/class/drm/renderD128/device/device: "0xe20b\n", &render /dev/dri/renderD128: "", &ze /usr/lib64/libze_loader.so.1: "", &neo /usr/lib64/libze_intel_gpu.so.1: ""}
    commands: {vulkaninfo --summary: &arc "deviceType = X_GPU\ndeviceName = Intel(R) Arc(tm) B580 Graphics\n"}
  expect: {backend: sycl, says: "0xe20b"}
- name: The same with only Mesa
  snapshot: {system: Linux, machine: x86_64, files: {*intel : "0x8086\n", *number : "0xe20b\n", *render : ""}, commands: {vulkaninfo --summary: *arc}}
  expect: {backend: vulkan, says: Level Zero}
- name: The same with no driver at all
  snapshot: {system: Linux, machine: x86_64, files: {*intel : "0x8086\n", *number : "0x56a0\n", *render : "", /etc/os-release: "ID=ubuntu"}}
  expect: {backend: cpu, unusable: true, says: apt install libze1 libze-intel-gpu1}
- name: A container that has the compute driver, and was not given the Arc
  snapshot: {system: Linux, machine: x86_64, files: {*intel : "0x8086\n", *number : "0x56a0\n", *ze : "", *neo : "", /.dockerenv: ""}}
  expect: {backend: cpu, unusable: true, says: --device /dev/dri}
- name: Iris Xe with both drivers, where Vulkan goes first
  snapshot: {system: Linux, machine: x86_64, files: {*intel : "0x8086\n", *number : "0x9a49\n", *render : "", *ze : "", *neo : "", /usr/share/vulkan/icd.d/intel_icd.x86_64.json: ""}}
  expect: {backend: vulkan}
- name: Iris Xe with only the compute driver
  snapshot: {system: Linux, machine: x86_64, files: {*intel : "0x8086\n", *number : "0x9a49\n", *render : "", *ze : "", *neo : ""}, commands: {clinfo --raw: *iris}}
  expect: {backend: sycl}
- name: UHD 620, which is too old for SYCL
  snapshot: {system: Linux, machine: x86_64, files: {*intel : "0x8086\n", *number : "0x5917\n", *render : "", *ze : "", *neo : ""}, commands: {clinfo --raw: "CL_DEVICE_NAME  Intel(R) UHD Graphics 620\nCL_DEVICE_TYPE  CL_DEVICE_TYPE_GPU\n"}}
  expect: {backend: opencl, says: 11th generation}
- name: A card that CUDA uses is not unusable because OpenCL lists it too
  snapshot: {system: Linux, machine: x86_64, commands: {*query : "NVIDIA L4, 8.9, 580.95.05\n", clinfo --raw: "CL_DEVICE_NAME  NVIDIA L4\nCL_DEVICE_TYPE  CL_DEVICE_TYPE_GPU\n"}}
  expect: {backend: cuda13, arch: ["89"]}
- name: An RX 580, for which the installed rocBLAS has no code
  snapshot:
    system: Linux
    machine: x86_64
    files: {*node : "gfx_target_version 80003\n", /opt/rocm/include/hip/hip_version.h: "#define HIP_VERSION_MAJOR 7\n", &kernels /opt/rocm/lib/rocblas/library/TensileLibrary_lazy_gfx1030.dat: ""}
    commands: {vulkaninfo --summary: &radeon "deviceType = PHYSICAL_DEVICE_TYPE_DISCRETE_GPU\ndeviceName = AMD Radeon (RADV)\n"}
  expect: {backend: vulkan}
- name: An MI50 in the same state, without Vulkan
  snapshot: {system: Linux, machine: x86_64, files: {*node : "gfx_target_version 90006\n", /opt/rocm/.info/version: "7.1.0\n", *kernels : ""}}
  expect: {backend: cpu, unusable: true, says: no kernels for gfx906}
- name: An RX 580 beside a card that rocBLAS has
  snapshot: {system: Linux, machine: x86_64, files: {*node : "gfx_target_version 80003\n", &second /sys/class/kfd/kfd/topology/nodes/2/properties: "gfx_target_version 100300\n", *kernels : ""}}
  expect: {backend: hip7, arch: [gfx1030], env: {HIP_VISIBLE_DEVICES: "1"}}
- name: Two Radeons that cannot share one override
  snapshot: {system: Linux, machine: x86_64, files: {*node : "gfx_target_version 100302\n", *second : "gfx_target_version 110000\n"}}
  expect: {backend: hip7, arch: [gfx1100], env: {HIP_VISIBLE_DEVICES: "1"}}
- name: A ROCm that is too old for the source
  snapshot: {system: Linux, machine: x86_64, files: {*node : "gfx_target_version 110000\n", /opt/rocm/.info/version: "5.7.1\n"}, commands: {vulkaninfo --summary: *radeon}}
  expect: {backend: vulkan, says: ROCm 5.7 is installed}
- name: ROCm 6.2, whose major version we know
  snapshot: {system: Linux, machine: x86_64, files: {*node : "gfx_target_version 110000\n", /opt/rocm/.info/version: "6.2.4\n"}, commands: {vulkaninfo --summary: *radeon}}
  expect: {backend: vulkan, says: ROCm 6.2 is installed}
- name: A Radeon VII on ROCm 6.4, whose rocBLAS has dropped it
  snapshot: {system: Linux, machine: x86_64, files: {*node : "gfx_target_version 90006\n", /opt/rocm/.info/version: "6.4.1\n", *kernels : ""}, commands: {vulkaninfo --summary: *radeon}}
  expect: {backend: vulkan, says: no kernels for gfx906}
- name: Vega graphics on ROCm 6.4, whose rocBLAS lacks the stand-in too
  snapshot: {system: Linux, machine: x86_64, files: {*node : "gfx_target_version 90012\n", /opt/rocm/.info/version: "6.4.1\n", *kernels : ""}, commands: {vulkaninfo --summary: *radeon}}
  expect: {backend: vulkan, says: no kernels for gfx90c}
- name: A ROCm in a core folder, beside an older one
  snapshot: {system: Linux, machine: x86_64, files: {*node : "gfx_target_version 110700\n", /opt/rocm/core-7.14/.info/version: "7.14.0\n", /opt/rocm/core-7.14/lib/rocblas/library/gfx1170: "", /opt/rocm/core-7.9/.info/version: "7.9.0\n", /opt/rocm/core-7.9/lib/rocblas/library/gfx1100: ""}, commands: {vulkaninfo --summary: *radeon}}
  expect: {backend: hip7, arch: [gfx1170], says: an APU}
- name: A ROCm that ROCM_PATH names wins over the one in /opt
  snapshot: {system: Linux, machine: x86_64, files: {*node : "gfx_target_version 110701\n", $ROCM_PATH/.info/version: "7.14.0\n", /opt/rocm/.info/version: "5.7.1\n", *kernels : ""}, commands: {vulkaninfo --summary: *radeon}}
  expect: {backend: hip7, arch: [gfx1171]}
- name: Mendocino's graphics run the code of gfx1030
  snapshot: {system: Linux, machine: x86_64, files: {*node : "gfx_target_version 100307\n", /opt/rocm/.info/version: "7.1.0\n", *kernels : ""}}
  expect: {backend: hip7, arch: [gfx1030], env: {HSA_OVERRIDE_GFX_VERSION: 10.3.0}}
- name: A Mac whose macOS is too old for the Metal module
  snapshot: {system: Darwin, machine: arm64, commands: {sw_vers -productVersion: "13.2.1\n"}}
  expect: {backend: cpu, unusable: true, says: needs macOS 13.3}
- name: The same after its update
  snapshot: {system: Darwin, machine: arm64, commands: {sw_vers -productVersion: "13.3\n"}}
  expect: {backend: metal}
- name: A Radeon on Windows, whose driver brought no vulkaninfo
  snapshot:
    system: Windows
    machine: AMD64
    files: {$SystemRoot/System32/vulkan-1.dll: ""}
    commands:
      &drivers 'reg query HKLM\SYSTEM\CurrentControlSet\Control\Class\{4d36e968-e325-11ce-bfc1-08002be10318} /s /v DriverDesc': "    DriverDesc    REG_SZ    AMD Radeon RX 7800 XT\r\n"
  expect: {backend: vulkan, says: RX 7800 XT}
- name: An Arc on Windows, with no Vulkan loader
  snapshot: {system: Windows, machine: AMD64, commands: {*drivers : "    DriverDesc    REG_SZ    Intel(R) Arc(TM) A770 Graphics\r\n"}}
  expect: {backend: cpu, unusable: true, says: current driver}
- name: A virtual machine with Windows
  snapshot: {system: Windows, machine: AMD64, commands: {*drivers : "    DriverDesc    REG_SZ    Microsoft Hyper-V Video\r\nEnd of search: 1 match(es) found."}}
  expect: {backend: cpu}
- name: An NVIDIA GPU on Windows for Arm, where we have no CUDA
  snapshot: {system: Windows, machine: ARM64, commands: {*query : "NVIDIA N1X, 12.1, 610.47"}}
  expect: {backend: cpu, platform: windows-aarch64}
