"""What each of two users is shown of the first one's job."""

from small_cluster import as_user, sh, stand_up


def main():
    stand_up(["user1", "user2"], "g1")
    sh(as_user("user1", "sbatch --hold --export=TOKEN=hush --wrap true"))
    return [sh(as_user(user, "scontrol show job")) for user in ("user1", "user2")]
