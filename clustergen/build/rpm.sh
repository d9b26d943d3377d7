#!/bin/sh
# Builds SchedMD's packages in a clean root of Enterprise Linux. Its argument is one step.
# It starts in a folder with source.tar, and leaves the repository in out/.
set -eu

prepare() {
    # slurm.spec asks for few of these, and leaves out each plugin whose headers are missing.
    dnf install --assumeyes --setopt=install_weak_deps=False \
        rpm-build rpm-sign createrepo_c gnupg2 bzip2 gcc make autoconf automake pkgconf systemd \
        python3 perl perl-devel perl-ExtUtils-MakeMaker munge-devel mariadb-devel readline-devel \
        pam-devel dbus-devel kernel-headers hwloc-devel numactl-devel lua-devel pmix pmix-devel \
        libjwt-devel json-c-devel http-parser-devel libyaml-devel libcurl-devel lz4-devel \
        cuda-nvml-devel-12-8
    ln -sfn /usr/local/cuda-12.8 /usr/local/cuda

    mkdir source
    tar --extract --file=source.tar --directory=source --strip-components=1 --no-same-owner
    # Before 24.05, Slurm looks only for the name that comes with NVML's header.
    find source/src -name gpu.c -exec \
        sed -i 's/dlopen("libnvidia-ml.so"/dlopen("libnvidia-ml.so.1"/' {} +
    # The spec wants an archive and a top folder of this name, whatever they were called.
    name=$(rpmspec --parse source/slurm.spec | sed -n 's/^Source:[[:space:]]*\(.*\)\.tar\.bz2$/\1/p')
    mv source "$name"
    tar --create --bzip2 --file="$name.tar.bz2" "$name"
}

compile() {
    rpmbuild -tb --define "_topdir $PWD/rpmbuild" --with pmix --with jwt --with slurmrestd \
        --with yaml --with lua --with hwloc --with numa --with nvml slurm-*.tar.bz2
    mkdir out
    rm -f rpmbuild/RPMS/*/slurm-torque-* rpmbuild/RPMS/*/slurm-openlava-*
    mv rpmbuild/RPMS/*/*.rpm out
    rpm --query --package --list out/*.rpm >contents.txt
}

# The key signs this one build, and goes with the root.
publish() {
    cd out
    gpg --batch --passphrase '' --quick-generate-key 'Slurm, built by clustergen' rsa3072 sign never
    rpmsign --addsign --define '_gpg_name Slurm, built by clustergen' \
        --define "__gpg $(command -v gpg)" ./*.rpm
    createrepo_c --no-database --simple-md-filenames .
    gpg --armor --output key.asc --export
}

"$1"
