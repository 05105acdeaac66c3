#include "utils/import/pt/vdso.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "utils/symbol/debug_file.h"

/* Two builds of a kernel can have the same release, so its build-id decides where it is known. */
static bool is_running_kernel(const struct capture *capture)
{
    int descriptor = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
    uint8_t notes[4096];
    ssize_t size = descriptor < 0 ? 0 : read(descriptor, notes, sizeof notes);
    AUTO_FREE char *digits = cursor_hex(cursor_over(notes, MAX(size, 0)));
    struct utsname names;

    if (descriptor >= 0)
        close(descriptor);
    if (capture->kernel_build_id && *digits)
        return strstr(digits, capture->kernel_build_id);
    return capture->start.kernel && uname(&names) == 0 &&
           same_text(names.release, capture->start.kernel);
}

static bool has_build_id(char *image, size_t size, const char *wanted)
{
    Elf *elf = (elf_version(EV_CURRENT), elf_memory(image, size));
    AUTO_FREE char *found = build_id_text(elf);

    elf_end(elf);
    return same_text(found, wanted);
}

void offer_own_vdso(struct capture *capture, struct code_file *file)
{
    Elf64_Ehdr *image = (Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    ssize_t size = image ? image->e_shoff + (size_t)image->e_shnum * image->e_shentsize : 0;

    if (!image || capture->vdso_copy ||
        !(*file->build_id ? has_build_id((char *)image, size, file->build_id)
                          : is_running_kernel(capture)))
        return;
    capture->vdso_copy = memfd_create("vdso", MFD_CLOEXEC);
    if (write(capture->vdso_copy, image, size) == size)
        texts_add(&file->places, "/proc/self/fd/%d", capture->vdso_copy);
}
