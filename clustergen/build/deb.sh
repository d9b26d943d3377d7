#!/bin/sh
# Builds SchedMD's packages in a clean root of Debian or Ubuntu. Its argument is one step.
# It starts in a folder with source.tar, and leaves the repository in out/.
set -eu
export DEBIAN_FRONTEND=noninteractive

prepare() {
    mkdir source
    tar --extract --file=source.tar --directory=source --strip-components=1 --no-same-owner
    sed -i 's/ main$/ main non-free/' /etc/apt/sources.list
    apt-get update
    # Release 23.11 does not ask for MariaDB's headers, and would lack accounting.
    apt-get install --yes --no-install-recommends build-essential libmariadb-dev apt-utils gnupg
    apt-get build-dep --yes --no-install-recommends ./source

    # No release asks for NVML's header. Its package is only unpacked, as it depends on a driver.
    apt-get download libnvidia-ml-dev
    dpkg-deb --extract libnvidia-ml-dev_*.deb nvml
    install -D nvml/usr/include/nvml.h /usr/local/cuda/include/nvml.h
    # configure also wants a library with this function. Slurm loads the real one when it runs.
    mkdir -p /usr/local/cuda/lib64/stubs
    echo 'int nvmlInit(void) { return 1; }' |
        cc -shared -x c -o /usr/local/cuda/lib64/stubs/libnvidia-ml.so -
    # Before 24.05, Slurm looks only for the name that comes with that header.
    sed -i 's/dlopen("libnvidia-ml.so"/dlopen("libnvidia-ml.so.1"/' source/src/interfaces/gpu.c

    # Slurm loads PMIx's library by name, so dpkg cannot see that the packages need it.
    pmix=$(dpkg-query --search '*/libpmix.so.2' | sed 's/:.*//; q')
    sed -i "/^Package: slurm-smd\$/,/^Depends:/ s/^Depends:/& $pmix,/" source/debian/control
}

compile() {
    cd source
    DEB_BUILD_OPTIONS="noautodbgsym parallel=$(nproc)" dpkg-buildpackage --build=binary --no-sign
    cd ..
    mkdir out
    rm -f slurm-smd-doc_* slurm-smd-sview_* slurm-smd-torque_* slurm-smd-openlava_*
    mv slurm-smd*.deb out
    for package in out/*.deb; do dpkg-deb --contents "$package"; done >contents.txt
}

# The key signs this one build, and goes with the root.
publish() {
    cd out
    gpg --batch --passphrase '' --quick-generate-key 'Slurm, built by clustergen' rsa3072 sign never
    apt-ftparchive packages . >Packages
    apt-ftparchive release . >../Release
    gpg --batch --clearsign --output InRelease ../Release
    gpg --armor --output key.asc --export
}

"$1"
