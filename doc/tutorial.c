/* The program of tutorial.md. Each request counts a word in a hash table, and signs a reply. */
#include <stdlib.h>
#include <string.h>

enum { REQUESTS = 200000, LETTERS = 12, REPLY_SIZE = 600 };

struct entry {
    struct entry *next;
    char word[LETTERS + 1];
    long count;
};

static struct entry entries[REQUESTS], **buckets;
static size_t bucket_count, entry_count;
static unsigned long seed = 1;

char next_letter(void)
{
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return 'a' + (seed >> 33) % 26;
}

void read_word(char *word)
{
    for (int i = 0; i < LETTERS; i++)
        word[i] = next_letter();
    word[LETTERS] = '\0';
}

size_t hash(const char *word)
{
    const int hashed_letters = LETTERS;
    size_t sum = 0;

    for (int i = 0; i < hashed_letters; i++)
        sum = sum * 31 + word[i];
    return sum;
}

int same_word(const char *a, const char *b)
{
    for (int i = 0; i < LETTERS; i++) {
        if (a[i] != b[i])
            return 0;
    }
    return 1;
}

void insert(struct entry *entry)
{
    struct entry **bucket = &buckets[hash(entry->word) % bucket_count];

    entry->next = *bucket;
    *bucket = entry;
}

void grow_table(void)
{
    struct entry **old = buckets;
    size_t old_count = bucket_count;

    bucket_count = 2 * old_count + 63;
    buckets = calloc(bucket_count, sizeof *buckets);
    if (!buckets)
        abort();
    for (size_t i = 0; i < old_count; i++) {
        for (struct entry *entry = old[i], *next; entry; entry = next) {
            next = entry->next;
            insert(entry);
        }
    }
    free(old);
}

long count_word(const char *word)
{
    struct entry *entry;

    if (entry_count == bucket_count)
        grow_table();
    for (entry = buckets[hash(word) % bucket_count]; entry; entry = entry->next) {
        if (same_word(entry->word, word))
            return ++entry->count;
    }
    entry = &entries[entry_count++];
    memcpy(entry->word, word, sizeof entry->word);
    insert(entry);
    return ++entry->count;
}

unsigned sign_reply(unsigned signature)
{
    for (int i = 0; i < REPLY_SIZE; i++)
        signature = signature >> 1 ^ (signature & 1 ? 0xedb88320 : 0);
    return signature;
}

unsigned handle(void)
{
    char word[LETTERS + 1];

    read_word(word);
    return sign_reply(count_word(word));
}

int main(void)
{
    unsigned signatures = 0;

    for (int i = 0; i < REQUESTS; i++)
        signatures += handle();
    return signatures == 0;
}
